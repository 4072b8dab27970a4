all:
	test "$(MPI)" = 1
	mkdir -p build
	$(CUDA_HOME)/bin/nvcc -std=c++17 $(NVCC_GENCODE) -I$(MPI_HOME)/include -I$(NCCL_HOME)/include src/all_reduce.cu \
		-o build/all_reduce_perf -L$(CUDA_HOME)/lib64 -lcudart -L$(MPI_HOME)/lib -lmpi -L$(NCCL_HOME)/lib -lnccl
