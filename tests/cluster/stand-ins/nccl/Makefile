src.build:
	@command -v python3 >/dev/null || { echo 'Building NCCL requires a Python 3 installation'; exit 1; }
	$(CUDA_HOME)/bin/nvcc $(NVCC_GENCODE)
	mkdir -p build/lib build/include
	printf '#define NCCL_MAJOR @MAJOR@\n#define NCCL_MINOR @MINOR@\n#define NCCL_PATCH @PATCH@\n' >build/include/nccl.h
	cc -shared -x c /dev/null -Wl,-soname,libnccl.so.2 -o build/lib/libnccl.so.2
	ln -s libnccl.so.2 build/lib/libnccl.so
	touch build/lib/libnccl_static.a
