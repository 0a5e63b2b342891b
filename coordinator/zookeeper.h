/* The driver for a job with `job.coordinator.zk.connect`. */
#ifndef WEIR_COORDINATOR_ZOOKEEPER_H
#define WEIR_COORDINATOR_ZOOKEEPER_H
#include "coordinator/driver.h"

extern const weir_driver weir_zookeeper_driver;
#endif
