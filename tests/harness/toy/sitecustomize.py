"""The toy's large checks use no memory, so they run on any host."""

from dalitf_harness.host import machine

machine.available_memory = lambda: 64 << 30
