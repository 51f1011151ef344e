.PHONY: eval bench figures

eval:
	go run ./eval $(ARGS)

bench:
	go run ./compare $(ARGS)

figures:
	go run ./compare -publish
