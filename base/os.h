// The calls that Linux has and POSIX lacks. With host/, which runs programs and
// reads /proc and /sys, this is where a port starts. Uses only the standard
// library, so that the front door can. A port must also replace the prctl in
// python/kerf/onnx/_child.py, and the wide long double in graph/pt2/symbols.cc.

#ifndef KERF_BASE_OS_H_
#define KERF_BASE_OS_H_

#include <signal.h>
#include <sys/types.h>

#include <array>
#include <cstddef>
#include <filesystem>
#include <string>

namespace kerf::os {

// Empty if it cannot be told.
std::filesystem::path OwnProgram();

// A path that opens the file of `fd` afresh, whatever has become of its name.
std::string PathOf(int fd);

// These make descriptors that no child inherits, or fail with errno set.
int NewMemoryFile();
bool NewPipe(std::array<int, 2>& ends);
// Readable while one of `signals`, which must be blocked, is pending.
int WatchSignals(const sigset_t& signals);

// Copies up to `most` bytes from `offset`, which it advances, to the position
// of `to`, sharing blocks if it can. Returns how many, or -1; a port may
// always.
ssize_t CopyInKernel(int from, off_t& offset, int to, size_t most);

// A hint that the file will grow to `size` bytes.
void ReserveBlocks(int fd, off_t size);

}  // namespace kerf::os

#endif  // KERF_BASE_OS_H_
