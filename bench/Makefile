.PHONY: eval bench figures

eval:
	go run ./eval

bench:
	go run ./compare $(ARGS)

figures:
	go run ./compare -publish
