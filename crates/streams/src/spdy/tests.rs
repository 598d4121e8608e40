use bytes::BytesMut;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tokio::io::{DuplexStream, ReadHalf, WriteHalf};
use tokio_util::codec::{Decoder, Encoder};

use super::*;

fn any_frame() -> impl Strategy<Value = Frame> {
    let (stream, fin) = (1..1_u32 << 31, any::<bool>());
    let headers = prop::collection::vec(("[a-z]{0,12}", "\\PC{0,40}"), 0..4).prop_map(Headers);
    let bytes = prop::collection::vec(any::<u8>(), 0..200).prop_map(Bytes::from);
    prop_oneof![
        (stream.clone(), headers, fin).prop_map(|(stream, headers, fin)| Frame::Open { stream, headers, fin }),
        stream.clone().prop_map(|stream| Frame::Accept { stream }),
        (stream.clone(), bytes, fin).prop_map(|(stream, bytes, fin)| Frame::Data { stream, bytes, fin }),
        (stream, any::<u32>()).prop_map(|(stream, status)| Frame::Reset { stream, status }),
        any::<u32>().prop_map(|id| Frame::Ping { id }),
    ]
}

fn encode(frames: &[Frame]) -> BytesMut {
    let (mut encoder, mut wire) = (FrameEncoder::new(), BytesMut::new());
    frames.iter().for_each(|frame| encoder.encode(frame.clone(), &mut wire).unwrap());
    wire
}

/// Decodes bytes that arrive `step` at a time, and joins the pieces of data frames.
fn decode(wire: &[u8], step: usize) -> Result<Vec<Frame>, Error> {
    let (mut decoder, mut input, mut frames) = (FrameDecoder::new(), BytesMut::new(), Vec::new());
    for chunk in wire.chunks(step) {
        input.extend_from_slice(chunk);
        while let Some(frame) = decoder.decode(&mut input)? {
            match (frames.last_mut(), frame) {
                (Some(Frame::Data { stream, bytes, fin }), Frame::Data { stream: same, bytes: more, fin: last })
                    if *stream == same && !*fin =>
                {
                    (*bytes, *fin) = ([&bytes[..], &more].concat().into(), last);
                }
                (_, frame) => frames.push(frame),
            }
        }
    }
    Ok(frames)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 256, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn frames_survive_any_splitting(frames in prop::collection::vec(any_frame(), 0..8), step in 1..300_usize) {
        prop_assert_eq!(decode(&encode(&frames), step).unwrap(), frames);
    }

    #[test]
    fn damaged_input_has_one_meaning_however_it_is_split(
        frames in prop::collection::vec(any_frame(), 1..6),
        damage in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4),
        step in 1..40_usize,
    ) {
        let mut wire = encode(&frames);
        damage.into_iter().for_each(|(index, byte)| *index.get_mut(&mut wire) = byte);
        let [split, whole] = [step, wire.len()].map(|step| decode(&wire, step).map_err(|error| error.to_string()));
        prop_assert_eq!(split, whole);
    }
}

#[test]
fn a_bad_head_is_refused_before_its_body_arrives() {
    assert!(matches!(decode(b"\x80\x03\x00\x01\x00\xff\xff\xff", 8), Err(Error::TooLong)));
    assert!(matches!(decode(b"\x80\x02\x00\x01\x00\x00\x00\x10", 8), Err(Error::Version(2))));
}

struct Client {
    input: FramedRead<ReadHalf<DuplexStream>, FrameDecoder>,
    output: FramedWrite<WriteHalf<DuplexStream>, FrameEncoder>,
}

impl Client {
    fn connect() -> (Self, Connection, Incoming) {
        let (client, server) = tokio::io::duplex(1024);
        let ((input, output), (connection, incoming)) = (tokio::io::split(client), serve(server));
        let (input, output) =
            (FramedRead::new(input, FrameDecoder::new()), FramedWrite::new(output, FrameEncoder::new()));
        (Self { input, output }, connection, incoming)
    }

    async fn ask(&mut self, frame: Frame) -> Option<Frame> {
        self.output.send(frame).await.unwrap();
        self.input.try_next().await.unwrap()
    }

    async fn open(&mut self, stream: u32) -> Option<Frame> {
        self.ask(Frame::Open { stream, headers: Headers::default(), fin: false }).await
    }
}

#[tokio::test]
async fn streams_past_the_limit_are_refused_until_one_ends() {
    let (mut client, _connection, mut incoming) = Client::connect();
    let (mut ids, mut held) = ((1..).step_by(2), Vec::new());
    for stream in ids.by_ref().take(STREAM_LIMIT) {
        assert_eq!(client.open(stream).await, Some(Frame::Accept { stream }));
        held.push(incoming.recv().await.unwrap());
    }
    let stream = ids.next().unwrap();
    assert_eq!(client.open(stream).await, Some(Frame::Reset { stream, status: REFUSED_STREAM }));
    held.pop();
    assert_eq!(client.open(stream + 2).await, Some(Frame::Accept { stream: stream + 2 }));
}

#[tokio::test]
async fn a_reset_ends_its_stream_and_a_reused_id_the_connection() {
    let (mut client, connection, mut incoming) = Client::connect();
    client.open(1).await;
    let (_, mut stream) = incoming.recv().await.unwrap();
    client.output.send(Frame::Reset { stream: 1, status: 5 }).await.unwrap();
    assert_eq!(client.ask(Frame::Ping { id: 7 }).await, Some(Frame::Ping { id: 7 }));
    assert_eq!(stream.reader.next().await, None);
    assert!(stream.writer.send("late").await.is_err());

    assert_eq!(client.open(1).await, None);
    connection.gone().await;
}
