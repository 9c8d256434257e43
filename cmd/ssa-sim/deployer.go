package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/connection"
	"github.com/ssa-sim/ssa-sim/sim/plan"
)

// deployerFlags name the user who will run a deploy.
type deployerFlags struct{ named plan.Deployer }

func addDeployerFlags(command *cobra.Command) *deployerFlags {
	f := &deployerFlags{}
	command.Flags().StringVar(&f.named.User, "deployer", "",
		"the user who will deploy, such as system:serviceaccount:ci:deployer, whose rights are then checked")
	command.Flags().StringArrayVar(&f.named.Groups, "deployer-group", nil, "a group of that user")
	return f
}

// choose returns the deployer of the flags, or the user that the command impersonates.
func (f *deployerFlags) choose(settings *connection.Settings) (plan.Deployer, error) {
	impersonated := settings.Deployer()
	user := cmp.Or(f.named.User, impersonated.User)
	switch {
	case user == "" && f.named.Groups != nil:
		return plan.Deployer{}, errors.New("--deployer-group needs --deployer")
	case impersonated.User != "" && impersonated.User != user:
		return plan.Deployer{}, fmt.Errorf("--deployer is %q, and the command deploys as %q", user, impersonated.User)
	}
	settings.PrintForOthers(f.named.User != "")
	return plan.Deployer{User: user, Groups: slices.Concat(f.named.Groups, impersonated.Groups)}, nil
}
