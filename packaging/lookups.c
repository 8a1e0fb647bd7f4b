/* Linked into the static command. Left to itself, its glibc would load the modules that the machine's
 * nsswitch.conf names, which were built for another glibc and may crash it. These two are built in. */
#include <nss.h>

#if !__GLIBC_PREREQ(2, 34)
#error "before glibc 2.34, a static program cannot look up hosts by itself"
#endif

__attribute__((constructor)) static void use_built_in_lookups(void) {
    __nss_configure_lookup("hosts", "files dns");
    __nss_configure_lookup("passwd", "files");
    __nss_configure_lookup("group", "files");
}
