"""The commands: parse, call one function, print. Heavy imports happen inside a command."""
