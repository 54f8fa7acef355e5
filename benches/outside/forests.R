# Run as `Rscript forests.R METHOD FOLDER TREES`, on one thread. Treatments are numbered from 0.
# Writes doubles to out.bin: the processor seconds, then the method's matrix, by column.
arguments <- commandArgs(trailingOnly = TRUE)
folder <- arguments[2]
read <- function(name) unname(as.matrix(read.csv(file.path(folder, paste0(name, ".csv")), header = FALSE)))
x <- read("x")
asked <- read("asked")
arm <- c(read("arm"))
y <- c(read("y"))
arms <- 0:max(arm)

# A row for each draw, and a column for each treatment and question. All settings are the defaults.
bart <- function() {
  with_arm <- function(x, arm) cbind(x, outer(rep_len(arm, nrow(x)), if (length(arms) == 2) 1 else arms, "=="))
  under_each <- do.call(rbind, lapply(arms, with_arm, x = asked))
  draws <- dbarts::bart(with_arm(x, arm), y, under_each, verbose = FALSE, keeptrainfits = FALSE)$yhat.test
  if (all(y %in% 0:1)) pnorm(draws) else draws
}

# A row for each question: the effects against treatment 0 and, if there is only one, its standard error.
forest <- function() {
  trees <- as.integer(arguments[3])
  if (length(arms) > 2) {
    fit <- grf::multi_arm_causal_forest(x, y, factor(arm), num.trees = trees, num.threads = 1)
    return(predict(fit, asked, num.threads = 1)$predictions)
  }
  fit <- grf::causal_forest(x, y, arm, num.trees = trees, num.threads = 1)
  effect <- predict(fit, asked, estimate.variance = TRUE, num.threads = 1)
  cbind(effect$predictions, sqrt(effect$variance.estimates))
}

# The doubly robust average effect over all the patients.
average <- function() {
  fit <- grf::causal_forest(x, y, arm, num.trees = as.integer(arguments[3]), num.threads = 1)
  suppressWarnings(grf::average_treatment_effect(fit))[["estimate"]]
}

# Loading the package is not timed.
invisible(loadNamespace(if (arguments[1] == "dbarts") "dbarts" else "grf"))
set.seed(1)
time <- system.time(result <- switch(arguments[1], dbarts = bart(), grf = forest(), average = average()))
writeBin(c(time[["user.self"]] + time[["sys.self"]], result), file.path(folder, "out.bin"))
