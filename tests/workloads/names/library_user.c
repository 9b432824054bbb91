/* Runs library.c's exported function; or with an argument, its endless calls for 100 ms. */
#include <signal.h>
#include <stdint.h>
#include <sys/time.h>
#include <unistd.h>

void exported_function(uint64_t us);
void ping(void);

static void stop(int signal_number)
{
    _exit(signal_number != SIGVTALRM);
}

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1) {
        signal(SIGVTALRM, stop);
        setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 100000}, NULL);
        ping();
    }
    exported_function(60000);
    return 0;
}
