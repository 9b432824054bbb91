/*
 * The words of a command line that say which program runs: the program itself and, for an
 * interpreter, its script, module, jar or main class. Any other word may be a secret.
 */
#pragma once

#include "format/tape.h"

/* For a command as it was typed. Appends those of its words to `kept`, without copying them. */
void program_words_of_command(const string_array *command, string_array *kept);

/*
 * For a running process, which may have written anything over its arguments. Replaces them by
 * those words, judging by its name and its executable.
 */
void program_words_of_process(struct tape_process *process);

/* The program that a first argument names, even in a title such as "/bin/nginx: worker". */
struct bytes program_in_title(const char *argument);

/* Whether the kernel would give a program of this name the thread name `comm`. */
bool program_has_comm(struct bytes name, const char *comm);
