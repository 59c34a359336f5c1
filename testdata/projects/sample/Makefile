# make NVCC="warpcc nvcc" [SEPARABLE=1]
NVCC ?= nvcc
ARCHS ?= 80 90
NVCCFLAGS ?= -O2

TARGETS = $(foreach arch,$(ARCHS),-gencode arch=compute_$(arch),code=sm_$(arch))
ifdef SEPARABLE
TARGETS += -rdc=true -DSEPARABLE
endif

KERNELS = out/fill.o out/matrix.o out/reduce.o

out/app: out/main.o out/libkernels.a
	$(NVCC) $(NVCCFLAGS) $(TARGETS) $^ -o $@

out/libkernels.a: $(KERNELS)
	rm -f $@
	$(AR) rcs $@ $^

out/%.o: src/%.cu
	@mkdir -p out
	$(NVCC) $(NVCCFLAGS) $(TARGETS) -std=c++17 -Iinclude -MD -MF $(@:.o=.d) -c $< -o $@

objects: out/main.o $(KERNELS)

clean:
	rm -rf out

.PHONY: objects clean
-include $(wildcard out/*.d)
