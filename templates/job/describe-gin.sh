# shellcheck shell=sh
# Prints what GIN needs of a node's kernel modules. The caller defines `say`.
module_version() { cat "/sys/module/$1/version" 2>/dev/null || echo none; }
# The module makes no device file itself.
say gdrdrv "$(if [ -e /dev/gdrdrv ]; then module_version gdrdrv; else echo none; fi)"
say efa-module "$(module_version efa)"
override=$(sed -n 's/^RegistryDwords.*PeerMappingOverride *= *\(0[xX]\)\{0,1\}\([0-9][0-9]*\).*/\2/p' /proc/driver/nvidia/params 2>/dev/null | head -n 1)
say peer-mapping-override "${override:-none}"
