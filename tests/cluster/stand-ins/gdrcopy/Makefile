prefix ?= /usr/local
library = libgdrapi.so.@MAJOR@.@MINOR@

lib_install:
	mkdir -p $(prefix)/lib $(prefix)/include
	touch $(prefix)/include/gdrapi.h
	cc -shared -x c /dev/null -Wl,-soname,libgdrapi.so.2 -o $(prefix)/lib/$(library)
	ln -s $(library) $(prefix)/lib/libgdrapi.so.2
	ln -s libgdrapi.so.2 $(prefix)/lib/libgdrapi.so
