package video

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"time"
)

// This file writes WebM with no encoder of its own. A lossy WebP image is one VP8 key frame, and a
// browser can capture those. So a video only wraps them, at the price of a file with only key frames.

// MaxBytes bounds a video.
const MaxBytes = 256 << 20

// A Video collects the frames of a WebM file.
type Video struct {
	width, height int
	frames        []frame
	size          int
}

type frame struct {
	at  time.Duration
	vp8 []byte
}

// New returns a video with no frames.
func New(width, height int) *Video { return &Video{width: width, height: height} }

// Frames counts the frames so far.
func (v *Video) Frames() int { return len(v.frames) }

// Add shows a lossy WebP image from a time on. One that repeats the last adds nothing.
func (v *Video) Add(at time.Duration, webp []byte) error {
	vp8, err := keyFrame(webp)
	if err != nil {
		return err
	}
	if len(v.frames) == 0 {
		at = 0
	} else if bytes.Equal(vp8, v.frames[len(v.frames)-1].vp8) {
		return nil
	}
	v.size += len(vp8)
	if v.size > MaxBytes {
		return errors.New("the video passed its limit of 256 MiB. Lower fps or jpegQuality")
	}
	v.frames = append(v.frames, frame{at, vp8})
	return nil
}

func keyFrame(webp []byte) ([]byte, error) {
	for rest := webp[min(12, len(webp)):]; len(rest) >= 8; {
		size := int(binary.LittleEndian.Uint32(rest[4:]))
		if size < 0 || size > len(rest)-8 {
			break
		}
		if string(rest[:4]) == "VP8 " {
			return rest[8 : 8+size], nil
		}
		rest = rest[min(8+size+size%2, len(rest)):]
	}
	return nil, errors.New("the browser's capture is not a lossy WebP image")
}

// The Matroska elements that are used.
const (
	idEBML, idDocType, idDocTypeVersion, idDocTypeReadVersion        = 0x1A45DFA3, 0x4282, 0x4287, 0x4285
	idSegment, idSeekHead, idSeek, idSeekID, idSeekPosition          = 0x18538067, 0x114D9B74, 0x4DBB, 0x53AB, 0x53AC
	idInfo, idTimestampScale, idDuration, idMuxingApp, idWritingApp  = 0x1549A966, 0x2AD7B1, 0x4489, 0x4D80, 0x5741
	idTracks, idTrack, idTrackNumber, idTrackUID, idTrackType        = 0x1654AE6B, 0xAE, 0xD7, 0x73C5, 0x83
	idCodec, idVideo, idWidth, idHeight                              = 0x86, 0xE0, 0xB0, 0xBA
	idCluster, idTimestamp, idBlockGroup, idBlock, idBlockDuration   = 0x1F43B675, 0xE7, 0xA0, 0xA1, 0x9B
	idCues, idCue, idCueTime, idCuePositions, idCueTrack, idCuePlace = 0x1C53BB6B, 0xBB, 0xB3, 0xB7, 0xF7, 0xF1
)

// element encodes one EBML element. Its size always takes eight bytes, as the value written by
// number does, so that the length of a header does not depend on the offsets in it.
func element(id uint32, parts ...[]byte) []byte {
	body := slices.Concat(parts...)
	head := bytes.TrimLeft(binary.BigEndian.AppendUint32(nil, id), "\x00")
	return append(binary.BigEndian.AppendUint64(head, 1<<56|uint64(len(body))), body...)
}

func number[N int | int64 | uint64](id uint32, value N) []byte {
	return element(id, binary.BigEndian.AppendUint64(nil, uint64(value)))
}

// Bytes returns the file, lasting for duration. The video must have a frame.
func (v *Video) Bytes(duration time.Duration) []byte {
	// The last picture is shown again at the end, for players that stop at the last frame.
	frames := v.frames
	if last := frames[len(frames)-1]; duration-last.at > 40*time.Millisecond {
		frames = append(slices.Clip(frames), frame{duration - 20*time.Millisecond, last.vp8})
	}
	seekHead := func(cuesAt int) []byte {
		return element(
			idSeekHead,
			element(
				idSeek,
				element(idSeekID, binary.BigEndian.AppendUint32(nil, idCues)),
				number(idSeekPosition, cuesAt),
			),
		)
	}
	parts := [][]byte{
		seekHead(0),
		element(
			idInfo,
			number(idTimestampScale, int64(time.Millisecond)),
			number(idDuration, math.Float64bits(float64(duration.Milliseconds()))),
			element(idMuxingApp, []byte("wheelhouse")),
			element(idWritingApp, []byte("wheelhouse")),
		),
		element(
			idTracks,
			element(
				idTrack,
				number(idTrackNumber, 1),
				number(idTrackUID, 1),
				number(idTrackType, 1),
				element(idCodec, []byte("V_VP8")),
				element(idVideo, number(idWidth, v.width), number(idHeight, v.height)),
			),
		),
	}
	offset := len(parts[0]) + len(parts[1]) + len(parts[2])
	var cues [][]byte
	for i, f := range frames {
		end := duration
		if i+1 < len(frames) {
			end = frames[i+1].at
		}
		at := f.at.Milliseconds()
		onTrackOne := []byte{0x81, 0, 0, 0}
		cluster := element(
			idCluster,
			number(idTimestamp, at),
			element(
				idBlockGroup,
				element(idBlock, onTrackOne, f.vp8),
				number(idBlockDuration, max(1, end.Milliseconds()-at)),
			),
		)
		cues = append(
			cues,
			element(
				idCue,
				number(idCueTime, at),
				element(idCuePositions, number(idCueTrack, 1), number(idCuePlace, offset)),
			),
		)
		parts, offset = append(parts, cluster), offset+len(cluster)
	}
	parts[0] = seekHead(offset)
	header := element(
		idEBML,
		element(idDocType, []byte("webm")),
		number(idDocTypeVersion, 2),
		number(idDocTypeReadVersion, 2),
	)
	return append(header, element(idSegment, append(parts, element(idCues, cues...))...)...)
}
