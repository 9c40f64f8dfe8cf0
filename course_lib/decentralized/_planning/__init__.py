"""What stands behind `matcha.plan`: its solvers, and the checks of its arguments."""
