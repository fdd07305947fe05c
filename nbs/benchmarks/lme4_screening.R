# Rscript lme4_screening.R loop|single INPUT.csv OUTPUT.csv
# loop: the paper's leave-one-out posteriors. single: one fit's log-likelihood.
# Prints the seconds of the work alone, then the peak memory in kB.
suppressMessages(library(lme4))
arguments <- commandArgs(trailingOnly = TRUE)
visits <- read.csv(arguments[2])
model <- y ~ time + I(time^2) + first_age + case + time:case + (time + I(time^2) | person)
fit_to <- function(rows) suppressMessages(suppressWarnings(lmer(model, rows)))

posteriors <- function(own, others) {
  fit <- fit_to(others)
  z <- cbind(1, own$time, own$time^2)
  root <- t(chol(sigma(fit)^2 * diag(nrow(own)) + z %*% VarCorr(fit)$person %*% t(z)))
  distance <- function(case) {
    expected <- cbind(z, own$first_age, case, case * own$time) %*% fixef(fit)
    cumsum(forwardsolve(root, own$y - expected)^2)
  }
  prior <- mean(others$case[!duplicated(others$person)])
  probability <- plogis(qlogis(prior) + (distance(0) - distance(1)) / 2)
  data.frame(person = own$person, probability = probability)[-1, ]
}

seconds <- system.time({
  answer <- if (arguments[1] == "single") {
    data.frame(loglik = as.numeric(logLik(fit_to(visits))))
  } else {
    do.call(rbind, lapply(split(visits, visits$person), function(own) {
      posteriors(own, visits[visits$group == own$group[1] & visits$person != own$person[1], ])
    }))
  }
})[["elapsed"]]
write.csv(answer, arguments[3], row.names = FALSE)
cat(seconds, gsub("\\D", "", grep("VmHWM", readLines("/proc/self/status"), value = TRUE)))
