/* The weir binary: the command line, over the apps that are built in. */
#include "apps.h"

int main(int argc, char **argv)
{
    static const weir_app *const apps[] = {&weir_app_copy, &weir_app_count, &weir_app_wordcount,
                                           NULL};
    return weir_main(argc, argv, apps);
}
