// Functions that the extension calls, and that glibc 2.28 lacks.

#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

// An LLVM or a libstdc++ that was built on glibc 2.36 calls this.
uint32_t arc4random(void) {
  uint32_t number;
  // The callers make temporary names and seeds of it. Where a sandbox forbids entropy, they must still get a number.
  return getentropy(&number, sizeof number) == 0 ? number : (uint32_t)random();
}

pid_t gettid(void) { return syscall(SYS_gettid); }
