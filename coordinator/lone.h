/* The driver of a job without ZooKeeper: this processor leads and runs every task, until the
 * coordinator topic shows that another has taken the job. */
#ifndef WEIR_COORDINATOR_LONE_H
#define WEIR_COORDINATOR_LONE_H
#include "coordinator/driver.h"

extern const weir_driver weir_lone_driver;
#endif
