/* What Rust's standard library takes from Microsoft's runtime, and MinGW's does not have. */

/* Rust's panics name this table in their type, and never call through it. */
const void *type_info_table __asm__("\"??_7type_info@@6B@\"");

/* It only tells the linker that floating point is used. */
int _fltused;

/* Touches each page of a large stack frame. MinGW has it under another name. */
__asm__(".text\n.globl __chkstk\n__chkstk: jmp ___chkstk_ms");

/* Some crates also build a DLL of themselves. It is never loaded, and only has to link. */
int _DllMainCRTStartup(void) { return 0; }
int WinMain(void) { return 1; }
