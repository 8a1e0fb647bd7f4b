//! A connection after its login: simple queries, and prepared statements.

use std::collections::HashMap;
use std::io::{Read, Write};

use pgwire::messages::PgWireFrontendMessage as Received;
use pgwire::messages::data::ParameterDescription;
use pgwire::messages::extendedquery::{
    BindComplete, CloseComplete, ParseComplete, TARGET_TYPE_BYTE_STATEMENT,
};
use pgwire::messages::response::{
    CommandComplete, EmptyQueryResponse, ReadyForQuery, TransactionStatus,
};

use super::statement::{Call, Refusal, Statement};
use super::wire::{Stop, Wire};

const MAX_PREPARED: usize = 64;
const MAX_BOUND: usize = 4;
const MAX_NAME_LEN: usize = 256;
const MAX_STATEMENT_LEN: usize = 4096;

/// Whatever answers one connection's statements.
pub trait Answering<S> {
    /// The client means to run such a statement.
    fn expect(&mut self, statement: Statement);

    /// Sends the rows, and gives the tag that ends them.
    fn answer(&mut self, call: Call, wire: &mut Wire<S>) -> Result<String, Stop>;

    /// An open transaction can now only be rolled back.
    fn fail(&mut self, refusal: &Refusal);

    fn status(&self) -> TransactionStatus;
}

pub struct Session<S, A> {
    wire: Wire<S>,
    map: A,
    prepared: HashMap<Option<String>, Statement>,
    bound: HashMap<Option<String>, Call>,
}

impl<S: Read + Write, A: Answering<S>> Session<S, A> {
    pub fn new(wire: Wire<S>, map: A) -> Self {
        Self { wire, map, prepared: HashMap::new(), bound: HashMap::new() }
    }

    /// Until the client leaves.
    pub fn run(mut self) -> Result<(), Stop> {
        self.ready()?;
        // After an error, the messages that were sent along with it count for nothing.
        let mut is_skipping = false;
        loop {
            let message = match self.wire.receive() {
                Err(Stop::Refused(refusal)) => {
                    self.wire.refuse("FATAL", &refusal)?;
                    return Err(refusal.into());
                }
                message => message?,
            };
            let ends_round = matches!(message, Received::Query(_) | Received::Sync(_));
            let handled = match message {
                Received::Terminate(_) => return Ok(()),
                _ if is_skipping => Ok(()),
                message => self.handle(message),
            };
            if let Err(Stop::Refused(refusal)) = &handled {
                self.map.fail(refusal);
                self.wire.refuse("ERROR", refusal)?;
                is_skipping = true;
            } else {
                handled?;
            }
            if ends_round {
                is_skipping = false;
                self.ready()?;
            }
        }
    }

    fn ready(&mut self) -> Result<(), Stop> {
        self.wire.send(ReadyForQuery::new(self.map.status()))?;
        Ok(self.wire.flush()?)
    }

    fn handle(&mut self, message: Received) -> Result<(), Stop> {
        match message {
            Received::Query(query) => {
                let call = Call::new(recognise(&query.query)?, &[None::<&[u8]>; 0], [&[]; 2])?;
                if !call.statement.columns().is_empty() {
                    self.wire.describe_rows(call.statement, call.is_binary)?;
                }
                self.execute(call)?;
            }
            Received::Parse(parse) => {
                let statement = recognise(&parse.query)?;
                keep(&mut self.prepared, parse.name, statement, MAX_PREPARED)?;
                self.map.expect(statement);
                self.wire.send(ParseComplete::new())?;
            }
            Received::Bind(bind) => {
                let statement =
                    *self.prepared.get(&bind.statement_name).ok_or_else(unknown_name)?;
                let formats = [&*bind.parameter_format_codes, &*bind.result_column_format_codes];
                let call = Call::new(statement, &bind.parameters, formats)?;
                keep(&mut self.bound, bind.portal_name, call, MAX_BOUND)?;
                self.wire.send(BindComplete::new())?;
            }
            Received::Describe(asked) if asked.target_type == TARGET_TYPE_BYTE_STATEMENT => {
                let statement = *self.prepared.get(&asked.name).ok_or_else(unknown_name)?;
                let types = statement.parameters().iter().map(|&kind| kind as u32);
                self.wire.send(ParameterDescription::new(types.collect()))?;
                self.wire.describe_rows(statement, [false; 3])?;
            }
            Received::Describe(asked) => {
                let call = self.bound.get(&asked.name).ok_or_else(unknown_name)?;
                self.wire.describe_rows(call.statement, call.is_binary)?;
            }
            Received::Execute(execute) if execute.max_rows <= 0 => {
                let call = self.bound.remove(&execute.name).ok_or_else(unknown_name)?;
                self.execute(call)?;
            }
            Received::Close(close) => {
                match close.target_type == TARGET_TYPE_BYTE_STATEMENT {
                    true => _ = self.prepared.remove(&close.name),
                    false => _ = self.bound.remove(&close.name),
                }
                self.wire.send(CloseComplete::new())?;
            }
            Received::Flush(_) => self.wire.flush()?,
            Received::Sync(_) => {}
            _ => {
                let message = "regionstore has no cursors and no COPY";
                return Err(Refusal::new(Refusal::UNSUPPORTED, message).into());
            }
        }
        Ok(())
    }

    fn execute(&mut self, call: Call) -> Result<(), Stop> {
        if call.statement == Statement::Empty {
            return Ok(self.wire.send(EmptyQueryResponse::new())?);
        }
        let tag = self.map.answer(call, &mut self.wire)?;
        Ok(self.wire.send(CommandComplete::new(tag))?)
    }
}

fn recognise(text: &str) -> Result<Statement, Refusal> {
    if text.len() <= MAX_STATEMENT_LEN {
        return Statement::of(text);
    }
    let message = format!("a statement is over the limit of {MAX_STATEMENT_LEN} bytes");
    Err(Refusal::new(Refusal::LIMIT, message))
}

fn keep<T>(
    all: &mut HashMap<Option<String>, T>,
    name: Option<String>,
    item: T,
    most: usize,
) -> Result<(), Refusal> {
    if all.len() >= most && !all.contains_key(&name)
        || name.as_ref().is_some_and(|it| it.len() > MAX_NAME_LEN)
    {
        let message = format!("the limit is {most} of these, with names of {MAX_NAME_LEN} bytes");
        return Err(Refusal::new(Refusal::LIMIT, message));
    }
    all.insert(name, item);
    Ok(())
}

fn unknown_name() -> Refusal {
    Refusal::new(Refusal::PROTOCOL, "no statement or portal has that name")
}
