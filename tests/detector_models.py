"""Random detectors of transformers' real classes, with real tokenizers, and their plain calls."""

import json
from functools import cache

import torch
import transformers as tf
from detector_checks import CUP, enliven

SMALL = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1}
SMALL |= {"num_attention_heads": 2}
SWIN = {"embed_dim": 8, "depths": [1] * 4, "num_heads": [1] * 4, "out_indices": [2, 3, 4]}
DETR = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 2, "num_queries": 40}
DETR |= {"encoder_ffn_dim": 32, "decoder_ffn_dim": 32}
SIZE = {"shortest_edge": 96, "longest_edge": 160}
CLASSES = dict(enumerate(["person", "bicycle", "car", "cup"]))
CLIP, BERT = "google/owlvit-base-patch32", "google-bert/bert-base-uncased"


@cache
def tokenizer(name):
    return tf.AutoTokenizer.from_pretrained(name, model_max_length=512)


def owlv2():
    vision = {**SMALL, "image_size": 96, "patch_size": 16}
    config = tf.Owlv2Config(text_config=SMALL, vision_config=vision, projection_dim=32)
    model = tf.Owlv2ForObjectDetection(config)
    for head in (model.box_head, model.class_head):  # as they come, they saturate
        for weight in head.parameters():
            torch.nn.init.normal_(weight, std=0.1)
    images = tf.Owlv2ImageProcessor(size={"height": 96, "width": 96})
    words = tf.AutoTokenizer.from_pretrained(CLIP)
    return model, tf.Owlv2Processor(images, words)


def grounding_dino(config=tf.GroundingDinoConfig, full_size=False):
    sizes = {"backbone_config": tf.SwinConfig(**SWIN), "text_config": SMALL, **DETR}
    model = tf.AutoModelForZeroShotObjectDetection.from_config(config(**{} if full_size else sizes))
    for name, weight in model.named_parameters():
        if name.endswith("decoder.layer_norm.weight"):
            weight.data *= 0.05  # or every score would be 1
    images = tf.GroundingDinoImageProcessor(**{} if full_size else {"size": SIZE})
    return model, tf.GroundingDinoProcessor(images, tokenizer(BERT))


def omdet_turbo(full_size=False):
    side = 640 if full_size else 128
    swin = {"backbone": "swin_tiny_patch4_window7_224", "out_indices": [1, 2, 3], "img_size": side}
    swin |= {"model_type": "timm_backbone", "always_partition": True}
    sizes = {}
    if not full_size:
        swin |= {"backbone": "test_convnext"}
        sizes = {"text_config": {"model_type": "clip_text_model", **SMALL}, "num_queries": 40}
        sizes |= dict.fromkeys(["text_projection_in_dim", "text_projection_out_dim"], 32)
        sizes |= {"class_embed_dim": 32, "d_model": 16, "decoder_hidden_dim": 16}
        sizes |= dict.fromkeys(["encoder_dim_feedforward", "decoder_dim_feedforward"], 32)
        sizes |= {"vision_features_channels": [16] * 3, "encoder_in_channels": [32, 48, 64]}
        sizes |= {"decoder_num_layers": 2, "apply_layernorm_after_vision_backbone": False}
        del swin["img_size"], swin["always_partition"]
    config = tf.OmDetTurboConfig(backbone_config=swin, image_size=side, **sizes)
    images = tf.DetrImageProcessor(
        size={"height": side, "width": side},
        do_rescale=False,
        do_pad=False,
        image_mean=[123.675, 116.28, 103.53],
        image_std=[58.395, 57.12, 57.375],
    )
    return tf.OmDetTurboForObjectDetection(config), tf.OmDetTurboProcessor(images, tokenizer(CLIP))


def as_published(folder):
    """OmDet's published config names its backbone in an older way."""
    config = json.loads((folder / "config.json").read_text())
    backbone = config["backbone_config"]
    options = {
        it: backbone[it] for it in ("out_indices", "img_size", "always_partition") if it in backbone
    }
    config |= {"backbone": backbone["backbone"], "backbone_kwargs": options}
    config |= {"backbone_config": None, "use_timm_backbone": True}
    (folder / "config.json").write_text(json.dumps(config))


def resnet(*stages):
    sizes = {"embedding_size": 8, "hidden_sizes": [8, 16, 16, 32], "depths": [1] * 4}
    return tf.ResNetConfig(**sizes, out_indices=list(stages))


def deformable_detr():
    config = tf.DeformableDetrConfig(backbone_config=resnet(2, 3, 4), id2label=CLASSES, **DETR)
    return tf.DeformableDetrForObjectDetection(config), tf.DeformableDetrImageProcessor(size=SIZE)


def yolos():
    config = tf.YolosConfig(**SMALL, image_size=[96, 160], id2label=CLASSES, initializer_range=0.2)
    return tf.YolosForObjectDetection(config), tf.YolosImageProcessor(size=SIZE)


KINDS = {
    "owlv2": owlv2,
    "grounding-dino": grounding_dino,
    "mm-grounding-dino": lambda: grounding_dino(tf.MMGroundingDinoConfig),
    "omdet-turbo": omdet_turbo,
    "deformable-detr": deformable_detr,
    "yolos": yolos,
}


def save(kind, folder, **options):
    """Returns the model and its processor."""
    torch.manual_seed(0)
    model, processor = KINDS[kind](**options)
    prompt = "cup" if hasattr(processor, "tokenizer") else None
    enliven(model, lambda: plain_call(model, processor, CUP, prompt)).save_pretrained(folder)
    processor.save_pretrained(folder)
    return model, processor


def plain_call(model, processor, image, prompt=None):
    """Boxes, scores and labels, as transformers' documentation gets them."""
    options = {"threshold": 0, "target_sizes": [image.shape[:2]]}
    text = {"text": [prompt.split(" . ")]} if prompt else {}
    with torch.inference_mode():
        output = model(**processor(images=image, return_tensors="pt", **text).to(model.device))
    if prompt:
        finish = processor.post_process_grounded_object_detection
        (found,) = finish(output, text_labels=text["text"], **options)
        # Grounding DINO's are all the words over a threshold, and no one phrase.
        labels = None if "grounding" in model.config.model_type else found["text_labels"]
    else:
        (found,) = processor.post_process_object_detection(output, **options)
        labels = [model.config.id2label[it] for it in found["labels"].tolist()]
    return found["boxes"].cpu(), found["scores"].cpu(), labels
