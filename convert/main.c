/* conv: from tapes to a profile. */
#include "convert/run.h"

int main(int argc, char **argv)
{
    return convert_run(argc, argv);
}
