lock: [lua, redlock]
topology: [single, cluster]
fsync: [no, always]
duration: 2s
