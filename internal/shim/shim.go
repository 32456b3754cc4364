// Package shim runs an action's commands detached and confined.
package shim

func Run() {}

func Confinement() (ok bool, why string) { return false, "not built" }
