all:
	test "$(MPI)" = 1
	$(CUDA_HOME)/bin/nvcc $(NVCC_GENCODE)
	mkdir -p build
	echo 'int main() {}' | cc -x c - -o build/all_reduce_perf -include mpi.h -include nccl.h \
		-I$(MPI_HOME)/include -I$(NCCL_HOME)/include -L$(MPI_HOME)/lib -L$(NCCL_HOME)/lib \
		-Wl,--no-as-needed,-rpath-link,$(MPI_HOME)/lib -lmpi -lnccl
