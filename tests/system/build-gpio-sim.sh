#!/bin/bash
# Run inside the guest's root: builds the kernel's own GPIO simulator, which Debian leaves out.
set -euo pipefail

kernel=$1
series=$(cut -d. -f1,2 <<<"$kernel")
tools=("linux-headers-$kernel" "linux-source-$series" make)

apt-get install --yes --quiet --no-install-recommends "${tools[@]}"
cd "$(mktemp -d)"
tar -xf "/usr/src/linux-source-$series.tar.xz" --transform 's|.*/||' --occurrence \
    "linux-source-$series"/{drivers/gpio/{gpio-sim.c,gpiolib.h},kernel/irq/irq_sim.c}
# The simulated interrupts are meant to be built in, and use a function that modules may not.
sed -i 's/handle_simple_irq(irq_to_desc(irqnum))/generic_handle_irq(irqnum)/' irq_sim.c
printf 'obj-m := gpiosim.o\ngpiosim-y := gpio-sim.o irq_sim.o\n' >Kbuild
make -C "/lib/modules/$kernel/build" M="$PWD" modules
install -D gpiosim.ko "/lib/modules/$kernel/extra/gpiosim.ko"
depmod "$kernel"
apt-get purge --yes --quiet --autoremove "${tools[@]}"
rm /var/cache/apt/archives/linux-*.deb
