package broker

// Windows has no job control.

func watchSuspend(*local)   {}
func unwatchSuspend(*local) {}
func stopped(int) bool      { return false }
