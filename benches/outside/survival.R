# Run as `Rscript survival.R SIMULATION REPLICATION FOLDER`, on one thread. SIMULATION is type1 to type4.
# Writes grf's patients to train.csv and test.csv, its own truth to check.csv, and the forest's effects to forest.csv.
arguments <- commandArgs(trailingOnly = TRUE)
simulation <- arguments[1]
write <- function(name, ...) write.csv(data.frame(...), file.path(arguments[3], name), row.names = FALSE)
draw <- function(patients, draws = 1) {
  data <- grf::generate_causal_survival_data(patients, 15, n.mc = draws, dgp = simulation)
  colnames(data$X) <- paste0("x", 1:15)
  data
}

set.seed(100 * as.integer(sub("type", "", simulation)) + as.integer(arguments[2]))
train <- draw(2000)
test <- draw(2000)
check <- draw(20, draws = 500000)
horizon <- train$Y.max
# grf marks reaching the horizon as an event. A study would record it as censored, which is the same to the forest.
event <- as.integer(train$D & train$Y < horizon)
# As in the paper's own scripts.
time <- round(train$Y, 2)
write("train.csv", train$X, treatment = train$W, outcome = time, event = event)
write("test.csv", test$X)
write("check.csv", check$X, effect = check$cate, horizon = horizon)

# All settings are the defaults, except that no time is spent on predictions for the training patients.
spent <- system.time(fit <- grf::causal_survival_forest(
  train$X, time, train$W, event,
  horizon = horizon, compute.oob.predictions = FALSE, num.threads = 1
))
effect <- predict(fit, test$X, num.threads = 1)$predictions
write("forest.csv", effect = effect, seconds = spent[["user.self"]] + spent[["sys.self"]])
