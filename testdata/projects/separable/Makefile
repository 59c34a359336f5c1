# A program whose device code spans files and a static library. It prints "42 7 3".
NVCC ?= nvcc
ARCH ?= -gencode arch=compute_90,code=sm_90
NVCCFLAGS = $(ARCH) -O2 -std=c++17 -Xcompiler -Wall,-fPIC

app: main.o counter.o link.o libscale.a
	$(NVCC) $(filter-out -dlto,$(NVCCFLAGS)) main.o counter.o link.o -L. -lscale -o $@

link.o: main.o counter.o libscale.a
	$(NVCC) $(NVCCFLAGS) -dlink main.o counter.o -L. -lscale -o $@

libscale.a: scale.o
	$(AR) rcs $@ $^

%.o: %.cu
	$(NVCC) $(NVCCFLAGS) -dc $< -o $@

clean:
	rm -f app *.o *.a
