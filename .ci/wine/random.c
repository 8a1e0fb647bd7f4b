/* A bcryptprimitives.dll for Wine 8.0, which lacks the call that Rust seeds its hashes with. */
#include <windows.h>

#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T len) {
    return RtlGenRandom(data, (ULONG)len);
}
