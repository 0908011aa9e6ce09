package subprocess

// RunsInSubprocess makes the locker a lockimpl.Subprocess.
func (*locker) RunsInSubprocess() {}
