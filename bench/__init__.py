"""./dev bench. docs/performance.md says what is measured, and how.

suites/     one module for each suite
engines     weir and the ceiling; peers has the engines that run on a JVM
workloads   the apps and their inputs; native/ makes the inputs and audits the outputs
rig         the servers, and the topics of one measurement
report      figures, targets and tables; chart draws the main ones
"""
