package model

// Tool is the name of a program that deploys. It is empty for any other client. Package tool knows what each does.
type Tool string
