/* Java methods as a stack trace shows them: java.util.HashMap.put. */
#pragma once

#include "format/support/buffer.h"

/*
 * Appends the name of a method that is written as HotSpot does, "int java.lang.String.length()",
 * or as JVMTI agents do, "Ljava/lang/String;::length". Any other name is appended as it is.
 */
void java_name_put(struct buffer *out, const char *name);
/* Appends "(int, java.lang.String[])", if the name tells them in either form. */
void java_name_put_parameters(struct buffer *out, const char *name);
