# make && build/app

TRITONC ?= tritonc

build/app: build/main.o build/scale.o build/scale.cpu.o
	$(CC) $(LDFLAGS) $^ -o $@ -ldl -pthread

# One run makes all three files, which needs GNU Make 4.3. The depfile adds the imports. It cannot name a config or a
# tuned file that is yet to be written, so the wildcard does.
build/scale.h build/scale.c build/scale.cpu.o &: scale.tri $(wildcard scale.json scale.tuned.json)
	$(TRITONC) $< -I lib --target=cpu --tune=never --split --out-path build/scale --depfile build/scale.d
-include build/scale.d

build/main.o: main.c build/scale.h
	$(CC) $(CFLAGS) -Ibuild -c $< -o $@

build/scale.o: build/scale.c build/scale.h
	$(CC) $(CFLAGS) -c $< -o $@
