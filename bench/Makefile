.PHONY: eval bench

eval:
	go run ./eval

bench:
	go run ./compare
