/* The bundler: the confined process that reads the target's files, and hands back chunks. */
#pragma once

/* Answers the requests on standard input until that ends. See protocol.h. */
_Noreturn void bundler_main(void);
