# The screening paper's rule, written plainly with lme4.
# `visits` has the columns person, group, case, first_age, time and y, in order of time.
suppressMessages(library(lme4))
model <- y ~ time + I(time^2) + first_age + case + time:case + (time + I(time^2) | person)
fit_to <- function(visits, ...) suppressMessages(suppressWarnings(lmer(model, visits, ...)))

# One person's probability of being a case at each visit from their second.
posteriors <- function(own, others, fitter) {
  fit <- fitter(others)
  z <- cbind(1, own$time, own$time^2)
  root <- t(chol(sigma(fit)^2 * diag(nrow(own)) + z %*% VarCorr(fit)$person %*% t(z)))
  distance <- function(case) {
    expected <- cbind(z, own$first_age, case, case * own$time) %*% fixef(fit)
    cumsum(forwardsolve(root, own$y - expected)^2)
  }
  prior <- mean(others$case[!duplicated(others$person)])
  probability <- plogis(qlogis(prior) + (distance(0) - distance(1)) / 2)
  data.frame(person = own$person, visit = seq_len(nrow(own)), probability = probability)[-1, ]
}

# Everyone's probabilities, each from a fit to the others in their group.
leave_one_out <- function(visits, fitter = fit_to) {
  do.call(rbind, lapply(split(visits, visits$person), function(own) {
    others <- visits[visits$group == own$group[1] & visits$person != own$person[1], ]
    posteriors(own, others, fitter)
  }))
}
