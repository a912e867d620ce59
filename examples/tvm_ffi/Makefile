# make && python main.py
#
# For a GPU: make TARGETS=sm_90,cpu && python main.py cuda

TRITONC ?= tritonc
TARGETS ?= cpu
NAMES = vector_add rms_norm
vpath %.tri $(addprefix $(dir $(MAKEFILE_LIST))../,$(NAMES))

# The symbols of TVM-FFI are left for the process that loads the library to supply.
kernels.so: $(NAMES:=.ffi.c)
	$(CC) -O2 -shared -fPIC $^ $(NAMES:=.cpu.o) -o $@ -ldl -pthread

%.ffi.c: %.tri
	$(TRITONC) $< --target=$(TARGETS) --tune=never --bindings=tvm-ffi
