#!/bin/sh
home=/opt/amazon/openmpi
[ "$1" != -show ] || exec echo gcc -I$home/include -L$home/lib -lmpi
exec gcc -I$home/include "$@" -L$home/lib -lmpi
