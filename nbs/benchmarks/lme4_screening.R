# Rscript lme4_screening.R loop|single INPUT.csv OUTPUT.csv
# loop: the paper's leave-one-out posteriors. single: one fit's log-likelihood.
# Prints the seconds of the work alone, then the peak memory in kB.
source("lme4_rule.R")
arguments <- commandArgs(trailingOnly = TRUE)
visits <- read.csv(arguments[2])

seconds <- system.time({
  answer <- if (arguments[1] == "single") {
    data.frame(loglik = as.numeric(logLik(fit_to(visits))))
  } else {
    leave_one_out(visits)
  }
})[["elapsed"]]
write.csv(answer, arguments[3], row.names = FALSE)
cat(seconds, gsub("\\D", "", grep("VmHWM", readLines("/proc/self/status"), value = TRUE)))
