package rank

import (
	"cmp"
	"math"
	"slices"
)

// The usual constants of BM25: how soon a repeated word stops counting, and how much length does.
const (
	k1 = 1.2
	b  = 0.75
)

// A posting is a term, a passage that has it and how often, packed so that postings sort by term.
const (
	countBits   = 8
	passageBits = 64 - termBits - countBits
	termShift   = 64 - termBits
)

// Index holds the terms of one file's passages. Each file has its own, so that one changes without
// touching the rest, and a search can be of any set of files.
type Index struct {
	Postings []uint64 // sorted
	Lengths  []uint16 // of each passage, in terms
}

// NewIndex indexes up to a million short passages.
func NewIndex(passages []string) Index {
	passages = passages[:min(len(passages), 1<<passageBits)]
	x, words := Index{Lengths: make([]uint16, len(passages))}, analyser{}
	for i, passage := range passages {
		terms := words.terms(passage)
		x.Lengths[i] = uint16(min(len(terms), math.MaxUint16))
		slices.Sort(terms)
		for from, to := 0, 0; from < len(terms); from = to {
			for to < len(terms) && terms[to] == terms[from] {
				to++
			}
			x.Postings = append(x.Postings, uint64(terms[from])<<termShift|uint64(i)<<countBits|uint64(min(to-from, 1<<countBits-1)))
		}
	}
	slices.Sort(x.Postings)
	x.Postings = slices.Clone(x.Postings) // without the spare capacity
	return x
}

func (x Index) postings(t term) []uint64 {
	from, _ := slices.BinarySearch(x.Postings, uint64(t)<<termShift)
	to := from
	for to < len(x.Postings) && term(x.Postings[to]>>termShift) == t {
		to++
	}
	return x.Postings[from:to]
}

// File is something to search. The terms of its name count for each of its passages.
type File struct {
	Index
	Name Index
}

// Hit is a passage of a file, each by its position.
type Hit struct {
	File, Passage int
	Score         float64
}

// Search returns the passages that match a query, best first, with at most perFile of each file.
func Search(files []File, query string, perFile int) (hits []Hit) {
	terms := queryTerms(query)
	weights, average := weigh(files, terms)
	var scores []float64
	for i, f := range files {
		if len(f.Lengths) == 0 {
			continue
		}
		scores = append(scores[:0], make([]float64, len(f.Lengths))...)
		named := 0.0
		for j, t := range terms {
			for _, p := range f.postings(t) {
				passage, count := p>>countBits&(1<<passageBits-1), float64(p&(1<<countBits-1))
				scores[passage] += weights[j] * count * (k1 + 1) / (count + k1*(1-b+b*float64(f.Lengths[passage])/average))
			}
			if len(f.Name.postings(t)) > 0 {
				named += weights[j]
			}
		}
		first := len(hits)
		for passage, score := range scores {
			if score > 0 || passage == 0 && named > 0 {
				hits = append(hits, Hit{i, passage, score + named})
			}
		}
		slices.SortFunc(hits[first:], better)
		hits = hits[:min(len(hits), first+perFile)]
	}
	slices.SortFunc(hits, better)
	return hits
}

func better(x, y Hit) int {
	return cmp.Or(cmp.Compare(y.Score, x.Score), x.File-y.File, x.Passage-y.Passage)
}

// weigh returns how rare each term is among the passages, and their average length.
func weigh(files []File, terms []term) (weights []float64, average float64) {
	weights, passages, length := make([]float64, len(terms)), 0, 0
	for _, f := range files {
		passages += len(f.Lengths)
		for _, n := range f.Lengths {
			length += int(n)
		}
		for j, t := range terms {
			if len(f.Name.postings(t)) > 0 {
				weights[j] += float64(len(f.Lengths))
			} else {
				weights[j] += float64(len(f.postings(t)))
			}
		}
	}
	for j, having := range weights {
		weights[j] = math.Log(1 + (float64(passages)-having+0.5)/(having+0.5))
	}
	return weights, float64(length) / float64(max(passages, 1))
}
