//! A call's fields as flags: the same names with dashes, the same help and the same checks.

use std::marker::PhantomData;

use clap::{Arg, ArgMatches, Command};

use crate::capture::Limits;
use crate::service::{Field, FieldType, Fields, Method, Value};

/// A command whose flags are the fields of some of the service's calls.
pub(super) trait SharesFields {
    /// Those calls.
    const METHODS: &[Method];
    /// Their fields that mean something else on the command line, or nothing. The command declares those itself.
    const EXCEPT: &[Field];
}

/// The fields of those calls.
pub(super) struct Flags<C>(pub(super) Fields, PhantomData<C>);

fn fields_of<C: SharesFields>() -> std::collections::BTreeSet<Field> {
    let all = C::METHODS.iter().flat_map(|method| method.fields());
    all.filter(|field| field.r#type() != FieldType::File && !C::EXCEPT.contains(field)).collect()
}

impl<C: SharesFields> clap::Args for Flags<C> {
    fn augment_args(command: Command) -> Command {
        command.args(fields_of::<C>().into_iter().map(|field| {
            let placeholder = match field.r#type() {
                FieldType::Numbers => "N,N,…",
                FieldType::Text => "TEXT",
                _ => "N",
            };
            let flag = Arg::new(field.name()).long(field.name().replace('_', "-")).value_name(placeholder);
            let action =
                if field.r#type() == FieldType::Numbers { clap::ArgAction::Append } else { clap::ArgAction::Set };
            flag.help(field.help().replace('`', "").trim_end_matches('.').to_owned())
                .allow_hyphen_values(true)
                .action(action)
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<C: SharesFields> clap::FromArgMatches for Flags<C> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        // A list is already in memory, and is held to the frames' count later.
        let (mut fields, limits) = (Fields::default(), Limits { max_frames: usize::MAX, ..Limits::default() });
        for field in fields_of::<C>() {
            for text in matches.get_many::<String>(field.name()).into_iter().flatten() {
                let taken = fields.put(field, Value::Text(text), &limits);
                taken.map_err(|error| clap::Error::raw(clap::error::ErrorKind::InvalidValue, error))?;
            }
        }
        Ok(Self(fields, PhantomData))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}
