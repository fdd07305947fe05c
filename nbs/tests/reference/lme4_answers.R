# Writes lme4's answers for the simulated cohort. Run it in this folder: Rscript lme4_answers.R
source("../../benchmarks/lme4_rule.R")
cohort <- read.csv("simulated_cohort.csv")

# Time and age are in decades, which helps lme4 to converge.
first_age <- ave(cohort$age, cohort$subject, FUN = min)
visits <- data.frame(
  person = cohort$subject, group = cohort$sex, case = cohort$case,
  first_age = first_age / 10, time = (cohort$age - first_age) / 10, y = cohort$errors
)

# lme4 keeps the diagonal of its Cholesky factor non-negative, and can stall at that bound short
# of a singular optimum. Every factor gives a valid covariance, so we search without the bounds.
unbounded <- function(par, fn, lower, upper, control) {
  found <- minqa::bobyqa(par, fn, control = list(rhobeg = 0.2, rhoend = 1e-9, maxfun = 1e5))
  list(par = found$par, fval = found$fval, conv = found$ierr, message = found$msg)
}
strict <- lmerControl(optimizer = unbounded, restart_edge = FALSE, boundary.tol = 0)
best_fit <- function(visits) fit_to(visits, control = strict)

save_table <- function(table, name) {
  table <- rapply(table, signif, classes = "numeric", how = "replace", digits = 9)
  write.csv(table, paste0("simulated_lme4_", name, ".csv"), row.names = FALSE, quote = FALSE)
}

fits <- lapply(split(visits, visits$group), best_fit)
save_table(data.frame(
  group = names(fits), loglik = sapply(fits, logLik), residual_variance = sapply(fits, sigma)^2
), "fits")
save_table(do.call(rbind, lapply(names(fits), function(group) {
  table <- coef(summary(fits[[group]]))
  data.frame(group, term = rownames(table), estimate = table[, 1], standard_error = table[, 2])
})), "coefficients")
save_table(leave_one_out(visits, best_fit), "posteriors")
cat(R.version.string, "with lme4", format(packageVersion("lme4")), "\n")
