# A stand-in for NCCL's source, with its target and its layout. nccl-tests.sh reads its headers.
src.build:
	mkdir -p build/include build/lib
	cp nccl.h tuning.h build/include
	echo 'int ncclGetVersion(int *version) { return 0; }' | cc -shared -fPIC -x c - -Wl,-soname,libnccl.so.2 -o build/lib/libnccl.so.2
	ln -s libnccl.so.2 build/lib/libnccl.so
