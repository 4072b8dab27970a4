prefix ?= /usr/local
library = libgdrapi.so.@MAJOR@.@MINOR@
COPY_TIME ?= 10000

lib_install:
	mkdir -p $(prefix)/lib $(prefix)/include
	touch $(prefix)/include/gdrapi.h
	cc -shared -fPIC $(CFLAGS) -DCOPY_TIME='"$(COPY_TIME)"' src/gdrapi.c -Wl,-soname,libgdrapi.so.2 -o $(prefix)/lib/$(library)
	ln -s $(library) $(prefix)/lib/libgdrapi.so.2
	ln -s libgdrapi.so.2 $(prefix)/lib/libgdrapi.so
