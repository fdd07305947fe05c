# Writes lme4's answers for the simulated cohort. Run it in this folder: Rscript lme4_answers.R
source("../../benchmarks/lme4_rule.R")
cohort <- read.csv("simulated_cohort.csv")

# Time and age are in decades, which helps lme4 to converge.
first_age <- ave(cohort$age, cohort$subject, FUN = min)
visits <- data.frame(
  person = cohort$subject, group = cohort$sex, case = cohort$case,
  first_age = first_age / 10, time = (cohort$age - first_age) / 10, y = cohort$errors
)

# One optimiser can stall near a singular fit, so we keep the higher likelihood of two strict ones.
optimisers <- list(
  lmerControl(optCtrl = list(xtol_abs = 1e-12, xtol_rel = 1e-12, ftol_abs = 1e-14, maxeval = 1e5)),
  lmerControl(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-9, maxfun = 1e5))
)
best_fit <- function(visits) {
  fits <- lapply(optimisers, function(control) fit_to(visits, control = control))
  fits[[which.max(sapply(fits, logLik))]]
}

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
