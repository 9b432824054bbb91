#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/support/buffer.h"
#include "record/target/root_path.h"
#include "tests/unit/test.h"

static int make_root(void)
{
    char name[] = "root-XXXXXX";

    ck_assert(mkdtemp(name) && chdir(name) == 0 && mkdir("root", 0700) == 0);
    close(creat("outside", 0600));
    ck_assert(chdir("root") == 0 && mkdir("a", 0700) == 0 && mkdir("a/b", 0700) == 0);
    close(creat("a/file", 0600));
    close(creat("file", 0600));
    return open(".", O_PATH);
}

/* The inode, or minus the errno. */
static long outcome_of(int fd)
{
    struct stat status;

    if (fd < 0 || fstat(fd, &status) != 0)
        return -errno;
    close(fd);
    return (long)status.st_ino;
}

TEST_EACH(no_link_leads_out_of_the_root, 2)
{
    int (*open_in)(int, const char *, bool) = _i ? root_path_walk : root_path_open;
    int root = make_root();
    long file = outcome_of(open("file", O_PATH));

    ck_assert(symlink("../../outside", "a/up") == 0 && symlink("/file", "a/absolute") == 0 &&
              symlink("/proc/self/cwd/..", "magic") == 0 && symlink("loop", "loop") == 0);
    ck_assert_int_eq(outcome_of(open_in(root, "/a/up", true)), -ENOENT);
    ck_assert_int_eq(outcome_of(open_in(root, "../outside", true)), -ENOENT);
    ck_assert_int_eq(outcome_of(open_in(root, "/magic/outside", true)), -ENOENT);
    ck_assert_int_eq(outcome_of(open_in(root, "/loop", true)), -ELOOP);
    ck_assert_int_eq(outcome_of(open_in(root, "/a/absolute", true)), file);
    ck_assert_int_eq(outcome_of(open_in(root, "/../../a/b/../../file", true)), file);
}

static char *random_path(uint64_t *seed)
{
    static const char *const names[] = {"a", "a",    "b",    "..",   ".",
                                        "",  "file", "link", "link", "outside"};
    struct buffer path = {0};

    for (uint64_t left = 1 + random_below(seed, 4); left--;)
        buffer_printf(&path, "%s%s", names[random_below(seed, COUNT_OF(names))], left ? "/" : "");
    if (!path.size)
        buffer_put_u8(&path, '/');
    return buffer_take_string(&path);
}

TEST_EACH(walking_agrees_with_the_kernel, 20)
{
    static const char *const links[] = {"link", "a/link", "a/b/link"};
    uint64_t seed = (uint64_t)_i;
    int root = make_root();

    for (size_t i = 0; i < COUNT_OF(links); i++) {
        char *target = random_path(&seed);

        ck_assert(symlink(target, links[i]) == 0);
        free(target);
    }
    for (int i = 0; i < 300; i++) {
        char *path = random_path(&seed);
        long walked = outcome_of(root_path_walk(root, path, true));

        ck_assert_msg(walked == outcome_of(root_path_open(root, path, true)), "%s", path);
        free(path);
    }
}
