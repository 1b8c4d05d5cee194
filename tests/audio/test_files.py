import pytest

import paddle_compat as paddle
from paddle_compat import audio
from paddle_compat.utils import download

SOUND = [[0.0, 0.5, -1.0], [0.25, 1.0, 2.0]]


def test_a_sound_comes_back_clipped_to_16_bits(tmp_path):
    audio.save(tmp_path / "a.wav", paddle.to_tensor(SOUND), 8000)
    sound, rate = audio.load(tmp_path / "a.wav")
    assert (sound.tolist(), rate) == ([SOUND[0], [0.25, 1 - 2**-15, 1 - 2**-15]], 8000)
    assert audio.load(tmp_path / "a.wav", 1, 1, False, False)[0].tolist() == [[2**14, 2**15 - 1]]
    assert vars(audio.info(tmp_path / "a.wav")) == {
        "sample_rate": 8000,
        "num_samples": 3,
        "num_channels": 2,
        "bits_per_sample": 16,
        "encoding": "PCM_S",
    }


def test_a_damaged_file_is_named(tmp_path):
    audio.save(path := tmp_path / "a.wav", paddle.to_tensor(SOUND), 8000)
    path.write_bytes(path.read_bytes()[:-4])
    with pytest.raises(ValueError, match="a.wav is cut short"):
        audio.load(path)
    path.write_bytes(b"ID3")
    with pytest.raises(NotImplementedError, match="a.wav is not a WAV"):
        audio.load(path)


def test_data_sets_split_by_fold(tmp_path, monkeypatch):
    monkeypatch.setattr(download, "DATA_HOME", str(tmp_path))
    esc, tess = audio.datasets.ESC50, audio.datasets.TESS
    for name in (
        f"{esc.audio_path}/a.wav",
        f"{esc.audio_path}/b.wav",
        f"{tess.audio_path}/OAF_back_fear.wav",
    ):
        audio.save(tmp_path / name, paddle.ones([1, 64]) / 2, 8000)
    (tmp_path / esc.meta).parent.mkdir()
    (tmp_path / esc.meta).write_text("filename,fold,target\na.wav,1,7\nb.wav,2,9\n")
    assert [(x.shape, label) for x, label in esc("train", 1)] == [([64], 9)]
    assert [(x.shape, label) for x, label in esc("dev", 1, "spectrogram", n_fft=16, hop_length=32)] == [
        ([9, 3], 7)
    ]
    assert (tess("dev").labels, len(tess("train")), len(esc.label_list)) == ([2], 0, 50)
