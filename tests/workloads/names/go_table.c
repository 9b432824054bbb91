/*
 * The smallest file that looks like a Go 1.20 program: one function of 16 bytes, whose second half
 * is an inlined call. A real one has a megabyte of runtime, which is too much for a fuzzer's seed.
 */
__asm__(".text\n"
        "code: .fill 16, 1, 0\n"

        ".section .gopclntab, \"a\"\n"
        ".balign 8\n"
        "table: .long 0xfffffff1; .byte 0, 0, 1, 8\n"
        ".quad 1, 1, 0\n" /* functions, files, start of the code */
        ".quad names - table, units - table, files - table, values - table, index - table\n"
        "names: .asciz \"main.outer\"\n"
        "inner: .asciz \"main.inner\"\n"
        "units: .long 0\n"
        "files: .asciz \"/src/main.go\"\n"
        "values: .byte 0\n"
        "zero: .byte 2, 16, 0\n"
        "lines: .byte 22, 8, 20, 8, 0\n" /* 10, then 20 */
        "calls: .byte 0, 8, 2, 8, 0\n"   /* none, then the first */
        "index: .long 0, record - index, 16\n"
        "record: .long 0, 0, 0, 0, zero - values, zero - values, lines - values, 3, 0, 9\n"
        ".byte 0, 0, 0, 4\n"
        ".long 0, 0, calls - values, -1, -1, -1, 0\n"
        "inlined: .long 0, inner - names, 4, 19\n"

        ".section .go.module, \"aw\"\n"
        ".quad table, names\n"
        ".fill 20, 8, 0\n"
        ".quad code\n"
        ".fill 17, 8, 0\n"
        ".quad inlined\n"
        ".text");
